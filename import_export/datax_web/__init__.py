"""Moving in from datax-web 2.1, by reading its MySQL database."""
