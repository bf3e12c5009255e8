"""The tests run beside the development tools, which can hide a package that users would lack."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.site import ROOT, Site

START = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))
import config.wsgi, config.broker, celery.apps.worker, celery.concurrency.prefork
import kombu.transport.redis, gunicorn.workers.gthread, django.db.backends.postgresql.base
"""


def unpinned_modules():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pinned = {"syncdeck", *(canonicalize_name(Requirement(line).name) for line in lines)}
    return {
        module
        for module, packages in packages_distributions().items()
        if not pinned & set(map(canonicalize_name, packages)) and module.isidentifier()
    }


def test_the_source_imports_only_what_users_install():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    own, imported = set(project["tool"]["importlinter"]["root_packages"]), set()
    for file in (file for package in own for file in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} & unpinned_modules() == set()


def test_what_libraries_load_by_name_needs_only_what_users_install(tmp_path):
    command = [sys.executable, "-c", START, *unpinned_modules()]
    environment = Site(tmp_path).environment
    done = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
