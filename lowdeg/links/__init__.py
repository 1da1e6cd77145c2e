"""Links of the single-index model. The command line accepts every link in `__all__`."""

from lowdeg.links.absolute import AbsLink
from lowdeg.links.base import Link
from lowdeg.links.linear import LinearLink
from lowdeg.links.sign import SignLink

__all__ = ["AbsLink", "LinearLink", "Link", "SignLink"]
