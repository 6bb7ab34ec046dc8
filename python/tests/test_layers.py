"""The package's layers: what is shared, the runners, their users, the APIs, the integrations."""

import ast
import importlib.util
from pathlib import Path

import ticklease

PACKAGE = Path(ticklease.__file__).parent
# What each layer may import, besides itself and the shared modules.
MAY_IMPORT = {
    "_threads": set(),
    "_asyncio": set(),
    "_decorator": {"_threads", "_asyncio"},
    "_lending": {"_threads"},
    "_blocking": {"_threads", "_decorator", "_lending"},
    "aio": {"_asyncio", "_decorator", "_lending"},
    "asgi": {"_asyncio", "_threads", "_blocking", "aio"},
    "celery": {"_blocking"},
    "django": {"_blocking"},
    "opentelemetry": set(),
    "prometheus": {"_blocking", "aio"},
    "pytest_plugin": {"_blocking"},
}


def layers_imported_by(path):
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    names = []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("ticklease.")} & {*MAY_IMPORT}


def test_each_layer_imports_only_those_below_it():
    found = {}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if layers := layers_imported_by(path) - {layer}:
            found.setdefault(layer, set()).update(layers)
    assert found == {layer: lower for layer, lower in MAY_IMPORT.items() if lower}
