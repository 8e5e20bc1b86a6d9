import tomllib
from itertools import chain

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.commands import ROOT


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()]
    pinned = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in pins}

    needed = chain(project["dependencies"], *project["optional-dependencies"].values())
    for requirement in map(Requirement, needed):
        if requirement.name != project["name"]:
            name = canonicalize_name(requirement.name)
            assert name in pinned, f"{name} is not pinned: run make constraints"
            assert pinned[name] in requirement.specifier, name
