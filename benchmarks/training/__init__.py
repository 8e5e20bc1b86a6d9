"""How fast models are fitted, explained and scaled out."""
