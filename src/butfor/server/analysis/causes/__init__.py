"""A module that sets `DETECTOR` looks at a case alone and says what it suspects; `verdict` weighs them."""
