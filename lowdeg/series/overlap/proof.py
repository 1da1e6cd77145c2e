"""The statement and the proof of a `Theorem`, as LaTeX and as text.

The theorem's own symbols are sans-serif, so that they cannot be mistaken for parameters such as s, k or tau.
"""

import re
from typing import Any

from lowdeg._expressions import make_symbol, to_sympy
from lowdeg._expressions.latex import format_latex
from lowdeg._support.latex_text import escape_latex
from lowdeg.links.base import Link
from lowdeg.series.overlap.theorem import Theorem, compute_tail_constant

# No parameter can have these names, as they are not identifiers.
_INDEX, _RADIUS = make_symbol("<k>"), make_symbol("<r>")
_COROLLARY_PROOF = (
    r"\emph{The corollary.} On the parameters' domain, each quantity in the hypotheses is at most a constant times a "
    "sum of monomials. Each of these is at most a constant times a product of powers of the stated ratios, with "
    "nonnegative exponents that are not all zero. So all the quantities are at most $1/2$ once the constant is small "
    "enough."
)


def _apply_notation(text: str) -> str:
    return re.sub(r"<([a-z])>", r"{\\mathsf{\1}}", text)


def _write_display(*lines: str) -> str:
    return "\n" + r"\begin{gather*}" + "\n" + " \\\\\n".join(lines) + "\n" + r"\end{gather*}" + "\n"


def _format_factor(value: Any) -> str:
    """Return a SymPy expression as LaTeX that can stand before another factor."""
    return "" if value == 1 else rf"\left({format_latex(value)}\right)" if value.is_Add else rf"{format_latex(value)}\,"


class TheoremWriter:
    def __init__(
        self, theorem: Theorem, problem: str, sharp_ratio: Any, corollary: tuple[Any, ...] | None, constant: Any
    ) -> None:
        """`problem` is LaTeX that introduces the distributions P and Q. `constant` is the corollary's Symbol."""
        self._constant = format_latex(constant)
        self._theorem, self._problem, self._sharp_ratio, self._corollary = theorem, problem, sharp_ratio, corollary
        self._kappa, self._has_rows = theorem.kappa, theorem.mu is not None
        self._n, self._scale = format_latex(theorem.n), _format_factor(to_sympy(theorem.moment_envelope.scale))
        self._order = f"{theorem.stride} <k>" if theorem.stride > 1 else "<k>"
        self._side_factors = dict.fromkeys(
            to_sympy(R) * to_sympy(make_symbol("D")) ** gamma for _, R, gamma in theorem.weight_envelope.terms if R != 0
        )
        self._psi_terms = [x for x in map(to_sympy, theorem.list_psi_terms(_RADIUS)) if x != 0] or [to_sympy(0)]

    def list_text_lines(self) -> list[str]:
        theorem, kappa = self._theorem, self._kappa
        conditions = [*(f"({factor})*<r>(D) <= 1/2" for factor in self._side_factors), "<s> < 1"]
        lines = [
            f"excess <= {to_sympy(theorem.moment_envelope.scale * kappa)}*<s>/(1 - <s>)**2 if "
            f"{' and '.join(conditions)}, where",
            f"  <s> = max(<s>({kappa}), <s>(D)) and <s>(<k>) = {to_sympy(kappa * theorem.n / _INDEX)}*psi(<r>(<k>))",
            f"  psi(<r>) = {' + '.join(map(str, self._psi_terms))}",
            f"  <r>(<k>) = {to_sympy(theorem.compute_radius(_INDEX))}",
        ]
        return [re.sub(r"<([a-z])>", lambda match: match[1].upper(), line) for line in lines]

    def _write_definitions(self) -> str:
        theorem, kappa = self._theorem, self._kappa
        first, *others = map(format_latex, self._psi_terms)
        return _write_display(
            rf"<r>(<k>) = {format_latex(theorem.compute_radius(_INDEX))}, \qquad "
            rf"<s>(<k>) = {format_latex(kappa * theorem.n / _INDEX)}\, \psi(<r>(<k>)), \qquad "
            rf"<s> = \max(<s>({kappa}), <s>(D)),",
            rf"\psi(<r>) = {first}"
            + "".join(rf"{' \\\\\n{}' if index % 2 else ''} + {x}" for index, x in enumerate(others, 2))
            + ".",
        )

    def write_statement(self) -> str:
        conditions = [*(rf"${_format_factor(x)} <r>(D) \le 1/2$" for x in self._side_factors), "$<s> < 1$"]
        factor = _format_factor(to_sympy(self._theorem.moment_envelope.scale * self._kappa))
        assumptions = "".join(f"Assume {escape_latex(x)}, as given in the proof. " for x in self._theorem.assumptions)
        text = (
            rf"{self._problem} {assumptions}Let $\mathrm{{Adv}}_{{\le D}}$ be the supremum of "
            r"$\mathbb{E}_P f / \sqrt{\mathbb{E}_Q f^2}$ over polynomials $f$ of degree at most $D \ge 1$"
            + (" in the inputs" if isinstance(self._theorem.mu, Link) else "")
            + f", and define{self._write_definitions()}If {' and '.join(conditions)}, then"
            + _write_display(rf"\mathrm{{Adv}}_{{\le D}}^2 - 1 \le {factor} \frac{{<s>}}{{(1 - <s>)^2}}.")
        )
        if self._corollary:
            inequalities = " and ".join(f"${format_latex(x)}$" for x in self._corollary)
            text += rf"In particular, $\mathrm{{Adv}}_{{\le D}} = O(1)$ if {inequalities}, "
            text += f"for a small enough constant ${self._constant}$. "
        if self._sharp_ratio is not None:
            sizes = [format_latex(self._theorem.prior.dimension), *[self._n] * self._has_rows]
            text += (
                rf"Conversely, if $D \to \infty$ with {' and '.join(f'$D = o({x})$' for x in sizes)}, "
                "and the first summand of $<s>(D)$,"
                + _write_display(rf"\Lambda = {format_latex(self._sharp_ratio)},")
                + r"has a lower limit above $1$, then $\mathrm{Adv}_{\le D} \to \infty$."
            )
        return _apply_notation(text.rstrip())

    def _write_series_step(self) -> str:
        generating_function = (
            rf"$\bigl(\sum_j b_j <t>^j\bigr)^{{{self._n}}}$, where $b_j$ is the $j$-th Hermite weight of one row: "
            + (
                r"$\mathbb{E}(\mathbb{E}[\mathrm{He}_j(z) \mid y])^2 / j!$ for $z = \langle u, x \rangle$"
                if isinstance(self._theorem.mu, Link)
                else r"$(\mathbb{E}\,\mathrm{He}_j(x))^2 / j!$ for its component $x$ along $u$"
            )
            if self._has_rows
            else r"$e^{\psi(<t>)}$"
        )
        source = "Mao and Wein, arXiv:2105.15081" if self._has_rows else "Kunisky, Wein and Bandeira, arXiv:1907.11636"
        return (
            rf"\emph{{Step 1: the series.}} Expanding in Hermite polynomials, as in {source}, gives"
            + _write_display(
                rf"\mathrm{{Adv}}_{{\le D}}^2 - 1 = \sum_{{<k> = {self._kappa}}}^{{D}} m_{{{self._order}}}\, c_{{<k>}}."
            )
            + r"Here $m_k = \mathbb{E}\langle u, u' \rangle^k$ for independent draws $u, u'$ from the prior, and "
            rf"$c_{{<k>}}$ is the coefficient of $<t>^{{<k>}}$ in {generating_function}."
        )

    def _write_moment_step(self) -> str:
        proof = self._theorem.moment_envelope.proof
        reason = f"{proof} Hence" if proof else "By an assumption that was checked at low orders only"
        exponent = f"-1/{self._kappa}" if self._kappa > 1 else "-1"
        return rf"\emph{{Step 2: the prior.}} {reason}, for every $<k> \ge 1$," + _write_display(
            rf"m_{{{self._order}}} \le {self._scale} \bigl(e^{{{exponent}}}\, <r>(<k>)\bigr)^{{<k>}}."
        )

    def _write_weight_step(self) -> str:
        theorem, kappa, j0 = self._theorem, self._kappa, self._theorem.j0
        if not self._has_rows:
            return (
                r"\emph{Step 3: the coefficients.} No $c_{<k>}$ is negative, so "
                r"$c_{<k>} \le (e^{\psi(<r>)} - 1) / <r>^{<k>}$ for $<k> \ge 1$ and every $<r> > 0$."
            )
        proof = theorem.weight_envelope.proof
        reason = f"{proof} This gives" if proof else "By an assumption that was checked at low orders only,"
        constants = [
            rf"B_{{{index}}} = {format_latex(B)}, \quad R_{{{index}}} = {format_latex(R)}, \quad "
            rf"\gamma_{{{index}}} = {format_latex(gamma)}, \quad C_{{{index}}} = {compute_tail_constant(gamma, j0)},"
            for index, (B, R, gamma) in enumerate(theorem.weight_envelope.terms, 1)
        ]
        return (
            rf"\emph{{Step 3: the weights.}} By direct computation, "
            rf"$b_{{{kappa}}} = {format_latex(theorem.weights[kappa])}$, and no other weight of positive degree "
            rf"below $j_0 = {j0}$ is nonzero. Let $j \ge j_0$. {reason} "
            r"$b_j \le \sum_l B_l (R_l j^{\gamma_l})^j$, where"
            + _write_display(*constants)
            + r"and $C_l \ge \sum_{j \ge j_0} j^{\gamma_l j_0} 2^{j_0 - j}$. For $<r> \le <r>(D)$ and $j \le D$, "
            r"the hypothesis gives $R_l j^{\gamma_l} <r> \le 1/2$. Hence"
            + _write_display(
                rf"\sum_{{1 \le j \le D}} b_j <r>^j \le b_{{{kappa}}} <r>^{{{kappa}}} + \sum_l B_l (R_l <r>)^{{j_0}} "
                r"\sum_{j \ge j_0} j^{\gamma_l j_0} 2^{j_0 - j} \le \psi(<r>)."
            )
            + r"No weight is negative, and those above degree $D$ do not enter $c_{<k>}$ for $<k> \le D$. So for "
            rf"$1 \le <k> \le D$, $c_{{<k>}} \le (e^{{{self._n}\, \psi(<r>)}} - 1) / <r>^{{<k>}}$."
        )

    def _write_sum_step(self) -> str:
        return (
            r"\emph{Step 4: the sum.} Take $<r> = <r>(<k>)$, which is nondecreasing in $<k>$, and write "
            rf"$\kappa = {self._kappa}$. Steps 2 and 3 and $e^x - 1 \le x e^x$ bound the term of degree $<k>$ by"
            + _write_display(
                rf"{self._scale} e^{{-<k> / \kappa}} \bigl(e^{{<k>\, <s>(<k>) / \kappa}} - 1\bigr) \le "
                rf"{self._scale} \frac{{<k>\, <s>(<k>)}}{{\kappa}}\, e^{{-<k> (1 - <s>(<k>)) / \kappa}}."
            )
            + r"The function $<s>(<k>)$ is a sum of nonnegative multiples of powers of $<k>$, so it is convex in "
            r"$\log <k>$, and at most $<s>$ on $[\kappa, D]$. The bound follows from "
            r"$\sum_{<k> \ge 1} <k>\, e^{-a <k>} \le 1 / a^2$ with $a = (1 - <s>) / \kappa$."
        )

    def _write_converse(self) -> str:
        kappa, order = self._kappa, self._order
        count = rf"\binom{{{self._n}}}{{<i>}} b_{{{kappa}}}^{{<i>}}" if self._has_rows else r"\psi(1)^{<i>} / <i>!"
        return (
            r"\emph{The converse.} Let $<i>$ be the largest even integer with "
            rf"$<k> = {kappa if kappa > 1 else ''} <i> \le D$, and $q = {order}$. The term of degree $<k>$ is at least "
            rf"$m_q {count}$. No prior on unit vectors in dimension $d$ has a smaller even moment than the sphere "
            r"(Sidelnikov's inequality), so $m_q \ge (q - 1)!! / (d + q)^{q/2} \ge (q / (e (d + q)))^{q/2}$. With "
            r"$<i>! \le e \sqrt{<i>}\, (<i> / e)^{<i>}$, the term is at least "
            r"$((1 - o(1))\, \Lambda)^{<i>} / (e \sqrt{<i>})$, which tends to infinity."
        )

    def write_environments(self) -> str:
        steps = [
            *(self._write_series_step(), self._write_moment_step(), self._write_weight_step(), self._write_sum_step()),
            *[_COROLLARY_PROOF] * bool(self._corollary),
            *([] if self._sharp_ratio is None else [self._write_converse()]),
        ]
        environments = {"theorem": self.write_statement(), "proof": _apply_notation("\n\n".join(steps))}
        return "\n".join(f"\\begin{{{name}}}\n{body}\n\\end{{{name}}}\n" for name, body in environments.items())
