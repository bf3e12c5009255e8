"""Datasources and jobs on their way in and out: YAML files, and datax-web's database."""
