"""One module per cause. Each looks at a case alone and says what it suspects; `verdict` weighs them."""
