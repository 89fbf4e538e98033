"""Keeps the docs complete and the layers in order."""

import argparse
import ast
import importlib
import pkgutil
import re
from pathlib import Path

import msgspec

import shomei_engine
import talaria_daemon
from talaria_daemon.cli.main import build_parser
from talaria_daemon.client import error_classes
from talaria_daemon.settings import VARIABLES, Settings

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
INTERFACES = ("cli", "client", "http", "mcp", "operations", "__main__")


def page(name):
    return (ROOT / name).read_text()


def commands(parser, words=()):
    groups = [a for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
    if not groups:
        yield words, parser
    for group in groups:
        for name, child in group.choices.items():
            yield from commands(child, (*words, name))


def test_every_command_and_option_is_documented():
    rows = page("docs/cli.md").splitlines()
    for words, parser in commands(build_parser()):
        row = "".join(r for r in rows if re.search(rf"`{' '.join(words)}[ `]", r.split(" | ")[0]))
        assert row, words
        options = {a.option_strings[0] for a in parser._actions if a.option_strings} - {
            "-h",
            "--json",
        }
        assert not [option for option in options if option not in row], words


def test_every_setting_is_documented():
    def names(struct):
        for field in msgspec.structs.fields(struct):
            nested = isinstance(field.default, msgspec.Struct)
            yield from names(type(field.default)) if nested else [field.name]

    assert [
        name for name in names(Settings) if f"# {name} = " not in page("config/default.toml")
    ] == []
    assert [name for name in VARIABLES if name not in page("docs/setup.md")] == []


def test_every_error_code_is_documented():
    for package in (shomei_engine, talaria_daemon):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    manual = page("docs/cli.md") + page("docs/shomei-api.md")
    assert [code for code in error_classes() if f"`{code}`" not in manual] == []


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for path in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text()):
            assert (path.parent / target).exists(), (path.name, target)
    assert [
        p.name for p in ROOT.glob("docs/*.md") if f"docs/{p.name}" not in page("README.md")
    ] == []


def layer(module):
    package, _, rest = module.partition(".")
    if package == "talaria_daemon":
        return 2 if rest.split(".")[0] in INTERFACES else 1
    return {"shomei_engine": 0, "aiohttp": 1, "mcp": 2}.get(package, 0)


def test_imports_go_from_interfaces_to_domain_to_engine():
    upward = []
    for path in (*ROOT.glob("shomei_engine/**/*.py"), *ROOT.glob("talaria_daemon/**/*.py")):
        importer = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = (prefix + alias.name for alias in node.names)
                upward += [(importer, name) for name in names if layer(name) > layer(importer)]
    assert upward == []
