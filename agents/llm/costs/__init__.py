"""What calls cost, and the budgets that cap it."""
