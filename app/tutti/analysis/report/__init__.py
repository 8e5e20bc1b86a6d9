"""The report that every trained version carries. `build.py` assembles the other modules' parts."""
