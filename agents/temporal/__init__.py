"""Time phrases and the calendar. A model picks the words; this code turns them into dates."""
