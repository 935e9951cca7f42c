"""Uses the installed package and the wheel as a user would, away from the checkout."""
