"""Every public name is documented and benchmarked, and every link in the docs resolves."""

import inspect
import pkgutil
import random
import re
from importlib import import_module
from pathlib import Path

import pytest

import lowdeg as ld
from benchmarks.survey import iterate_jobs
from lowdeg.cli import commands

ROOT = Path(__file__).parents[2]
PACKAGES = [ld, ld.simulate, ld.subspace, ld.tensor, ld.matrix, ld.plot, ld.report]
SURVEY = "\n".join(f"{job.call} {job.setup}" for job in iterate_jobs(random.Random(0)))


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_reference_lists_public_names(package):
    sections = (ROOT / "docs/reference.md").read_text(encoding="utf-8").split("\n## ")
    (section,) = (text for text in sections if f"`{package.__name__}`" in text.partition("\n")[0])
    assert set(package.__all__) - set(re.findall(r"`(\w+)[`(]", section)) == set()


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_survey_covers_public_functions(package):
    prefix = "ld" if package is ld else package.__name__.removeprefix("lowdeg.")
    functions = [name for name in package.__all__ if inspect.isfunction(getattr(package, name))]
    assert [name for name in functions if f"{prefix}.{name}(" not in SURVEY] == []


def test_survey_covers_classes_and_subcommands():
    bases = ld.Law, ld.Prior, ld.Model, ld.Link
    classes = [x for x in map(vars(ld).get, ld.__all__) if inspect.isclass(x) and issubclass(x, bases)]
    modules = pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    names = [name for module in modules for name in import_module(module.name).COMMANDS]
    expected = [f"{x.__name__}(" for x in classes if x not in bases] + [f"lowdeg {x} " for x in names]
    assert [text for text in expected if text not in SURVEY] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], target
