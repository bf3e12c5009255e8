"""A job's settings by name, in the groups that belong to each kind of job and each form."""

COMMON_SETTINGS = ("name", "description", "engine", "jvm_memory")
FORM_SETTINGS = (
    *("source", "target", "channels", "error_limit", "rows_per_second", "bytes_per_second"),
    *("batch_size", "source_session_sql", "target_session_sql", "add_new_columns"),
    *("allow_empty", "allow_rounding", "zero_dates_as_null", "direct_writes"),
)
RUN_SETTINGS = (
    *("overlap", "timeout", "stall_limit", "retries", "retry_delay"),
    *("freshness", "worker_group", "alert_emails"),
)
WINDOW_SETTINGS = ("time_format", "first_start_time", "first_start_id", "id_source", "id_query")
# Those of FORM_SETTINGS that a SQL step has too.
SCRIPT_SETTINGS = ("target", "direct_writes")
