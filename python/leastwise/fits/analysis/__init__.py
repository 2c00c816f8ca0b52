"""What follows a fit: functions of its coefficients, with their errors by the delta method."""
