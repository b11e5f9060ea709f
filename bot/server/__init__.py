"""The web service: it stores each delivery as a job, and works through the jobs."""
