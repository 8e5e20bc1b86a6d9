"""The compiled forms of the learners that are not trees."""
