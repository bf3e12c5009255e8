"""The rights that a MySQL user surely has on every table of a database."""

import re

from engine.connectors.sql.database import Database

_GRANT = re.compile(r"(GRANT|REVOKE) ([\w ,]+?) ON (?:\*|([`\"])(.+?)\3)\.\* (?:TO|FROM) ")


def is_granted(database: Database, schema: str, right: str) -> bool:
    """From SHOW GRANTS, because the catalog leaves out the rights of roles."""
    is_global, is_revoked, in_schema = False, False, []
    for (line,) in database.execute("SHOW GRANTS"):
        grant = _GRANT.match(line)
        if not grant or (grant[4] and not _fits(grant[4], schema)):
            continue
        has_right = bool({right, "ALL PRIVILEGES"} & set(grant[2].split(", ")))
        if grant[1] == "REVOKE":
            is_revoked |= has_right
        elif grant[4]:
            in_schema.append(has_right and (grant[4] == schema or _heeds_patterns(database)))
        else:
            is_global |= has_right
    # Of several patterns that fit, the server heeds only one.
    return (is_global and not is_revoked) or (bool(in_schema) and all(in_schema))


def _fits(pattern: str, schema: str) -> bool:
    wildcards = {"%": ".*", "_": "."}
    parts = (wildcards.get(part) or re.escape(part[-1]) for part in re.findall(r"\\?.", pattern))
    return bool(re.fullmatch("".join(parts), schema))


def _heeds_patterns(database: Database) -> bool:
    query = "SHOW VARIABLES WHERE Variable_name = 'partial_revokes' AND Value = 'ON'"
    return not database.execute(query)
