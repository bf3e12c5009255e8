"""DataX job JSON as a form-built job, wherever that copies the same rows to the same places.

Every function here raises `SyncError` with the reason when the forms cannot say what a job does.
"""
