"""Statistics, figures and pages about runs, studies and controllers."""
