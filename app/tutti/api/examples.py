"""OpenAPI's examples, which work one after another. The rows are Palmer penguins (CC0)."""

PENGUINS = """\
species,island,bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g,sex,year
Adelie,Torgersen,39.1,18.7,181,3750,male,2007
Adelie,Biscoe,35.9,19.2,189,3800,female,2007
Adelie,Dream,39.8,19.1,184,4650,male,2007
Adelie,Biscoe,40.6,18.8,193,3800,male,2008
Adelie,Torgersen,35.5,17.5,190,3700,female,2008
Adelie,Dream,41.1,18.1,205,4300,male,2008
Gentoo,Biscoe,46.1,13.2,211,4500,female,2007
Gentoo,Biscoe,49.2,15.2,221,6300,male,2007
Gentoo,Biscoe,48.4,16.3,220,5400,male,2008
Gentoo,Biscoe,45.1,14.4,210,4400,female,2008
Gentoo,Biscoe,47.7,15,216,4750,female,2008
Gentoo,Biscoe,51.3,14.2,218,5300,male,2009
"""
PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 50,
    "bill_depth_mm": 15.2,
    "flipper_length_mm": 218,
    "body_mass_g": 5700,
    "sex": "male",
    "year": 2007,
}
TRAINING = {
    "dataset": "penguins",
    "model": "penguins",
    "target": "species",
    "ensemble": {"kind": "random_forest"},
}
BATCH = {"dataset": "penguins", "model": "penguins", "keep": ["island"]}
ANALYSIS = {"kind": "evaluation", "dataset": "penguins", "model": "penguins"}
