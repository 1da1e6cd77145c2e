"""The jobs of the survey: every public function and subcommand."""

from benchmarks.survey.job import Job

_VALUE = "baselines.evaluate_with_flint(RHO, n, d, {}, {})"
_GRID = "baselines.tabulate_with_flint(RHO, axis(n, {0}), axis(d, {0}), {1})"
_DEGREES, _LOW_DEGREES, _CELLS = (8, 2000, 20000), (4, 8, 80), (9, 10**4, 10**5)
_LENGTH = "round(size**0.5)"
_AXES = f"n=axis(n, {_LENGTH}), d=axis(d, {_LENGTH})"
_SAMPLED_SIZES = "n=size, d=round(size**0.5)"

# Each runs on every problem, as `family`, or with n and d given as `model`.
PER_PROBLEM_JOBS = [
    Job("ld.advantage(model, size, digits=30)", _DEGREES, baseline=_VALUE.format("size", 30)),
    Job("ld.advantage(model, 64, digits=size)", (6, 100, 1000), baseline=_VALUE.format(64, "size")),
    Job(
        "ld.advantage(family, size, n=4, d=d)", _DEGREES, baseline="baselines.evaluate_with_flint(RHO, 4, d, size, 15)"
    ),
    Job("ld.advantage(family, math.inf, n=size, d=10 * size)", (100, 10**8, 10**9)),
    Job(f"ld.table(family, D=20, {_AXES})", _CELLS, baseline=_GRID.format(_LENGTH, 20)),
    Job("ld.table(family, D=20, n=axis(n, size), d='2*sqrt(n)')", (3, 300, 3000)),
    Job("ld.table(family, D=20, n=n, d=axis(d, size), digits=30)", (3, 30, 300)),
    Job("ld.formula(family, size)", (2, 4, 40), baseline="baselines.derive_with_sympy(size)"),
    Job("ld.threshold(family, 'd', D=size, n=n)", (4, 40, 400)),
    Job("ld.crossings(family, 'n', D=size, d=d)", (4, 40, 400)),
    Job("ld.thresholds(family, 'd', D=12, n=axis(n, size))", (1, 3, 30)),
    Job("ld.exponent(family, size, d='n**(2/5)')", _LOW_DEGREES),
    Job("ld.leading_term(family, size, d='n**(2/5)')", _LOW_DEGREES),
    Job("ld.leading_terms(family, size, d='n**beta')", _LOW_DEGREES),
    Job("ld.boundary(family, 'beta', D=size, d='n**beta')", _LOW_DEGREES),
    Job("ld.enclose(family, size, n=n**4, d=d**6)", (100, 10**8, 10**9)),
    Job("ld.spectral_limit(model, size, 4)", (10, 10**5, 10**6)),
    Job("ld.classify_scaling(family, f'log(n)**{size}', d='sqrt(n)*log(n)**3')", (1, 2, 20)),
    Job("ld.explain(model, size)", (4, 32, 320)),
    Job(f"simulate.sample(family, seed=seed, {_SAMPLED_SIZES})", (100, 1000, 10**4)),
    Job(f"simulate.detection(family, trials=20, seed=seed, {_SAMPLED_SIZES})", (50, 200, 2000)),
    Job(f"simulate.recovery(family, trials=10, seed=seed, {_SAMPLED_SIZES})", (50, 200, 2000)),
    Job("simulate.advantage(family, 4, trials=size, seed=seed, n=16, d=4)", (100, 1000, 10**4)),
    Job("simulate.normalized_mean(family, 'spectral', trials=size, seed=seed, n=16, d=4)", (10, 100, 1000)),
    Job("plot.terms(model, size)", (8, 40, 400)),
    Job("lowdeg table --model {text!r} -n {n} -d log:{d}:{9 * d}:{size} -D 20 --format csv", (3, 1000, 10**4)),
]

_SPARSE = "family = ld.PlantedDirection(ld.SparseRademacher('rho'), ld.Sphere('d'), 'n'); model = family.at(rho=RHO)"
_TABLE = f"{_SPARSE}; table = ld.table(model, D=20, {_AXES})"
_SUBSPACE = (
    "model = ld.PlantedDirection(ld.SparseRademacher(0.05), ld.Sphere({}), {});"
    "draw = simulate.sample(model, seed=seed); Y = draw.data"
)
_TALL = _SUBSPACE.format("round(size**0.5 / 3)", "size")
_TENSOR = "d = round(size**(1/3)); A = simulate.sample(ld.TensorPCA(d**0.75, ld.Sphere(d)), seed=seed).data"
_GRAPH = "n = round(size**0.5); k = round(3 * n**0.5); A = simulate.sample(ld.PlantedClique(n, k), seed=seed).data"
_MATRIX = "d = round(size**0.5); M = simulate.sample(ld.SpikedWigner(2, ld.Sphere(d)), seed=seed).data"
_LABELED = "X = rng.standard_normal((size, 50)); y = np.abs(X[:, 0])"
_SAMPLES = "x = rng.laplace(size=size)"
_VECTORS = (
    "x = rng.standard_normal((size, 20)); np.savetxt('u.csv', x / np.linalg.norm(x, axis=1)[:, None], delimiter=',')"
)
_ROWS, _ENTRIES, _FEW_ENTRIES = (200, 10**4, 10**5), (1000, 10**6, 10**7), (200, 3000, 30000)


def _make_jobs(calls, sizes, setup, baseline=None):
    return [Job(call, sizes, setup, baseline=baseline) for call in calls]


STANDALONE_JOBS = [
    Job("ld.derive_bound(ld.PlantedDirection(ld.GaussHermite(size), ld.Sphere('d'), 'n')).to_latex()", (2, 4, 40)),
    *_make_jobs(
        [
            f"ld.table(model, D=20, {_AXES})",
            f"ld.table(family, D=20, n=n, rho=1 / np.array(axis(10**3, {_LENGTH})), d=axis(d, {_LENGTH}))",
            f"ld.table(family, D=20, n=n, alpha=np.linspace(0, 1, {_LENGTH}), beta=np.linspace(0.1, 1, {_LENGTH}), "
            "rho='n**-alpha', d='n**beta')",
            f"ld.table(model, D=20, n=axis(n, {_LENGTH}), beta=np.linspace(0.1, 1, {_LENGTH}), d='n**beta')",
            f"ld.table(model, D=20, digits=6, {_AXES})",
        ],
        (9, 10**5, 10**6),
        _SPARSE,
        _GRID.format(_LENGTH, 20),
    ),
    Job("ld.table(model, D=10**8, bounds=True, n=n**4, d=axis(d**6, size))", (3, 30, 300), _SPARSE),
    *_make_jobs(
        ["report.render(table, 'csv')", "report.render(table, 'json')", "report.render(table, 'table')"],
        (9, 10**5, 10**6),
        _TABLE,
        "table.to_csv()",
    ),
    *_make_jobs(["report.latex(table)", "report.markdown(table)"], (9, 1000, 10**4), _TABLE, "table.to_csv()"),
    *_make_jobs(
        [
            "ld.Empirical(x).hermite_weights(32)",
            "ld.advantage(ld.PlantedDirection(ld.Empirical(x), ld.Sphere(d), n), 8)",
        ],
        (100, 10**5, 10**6),
        _SAMPLES,
    ),
    Job(
        "ld.read_law('x.csv')",
        (100, 10**5, 10**6),
        f"{_SAMPLES}; np.savetxt('x.csv', x)",
        baseline="np.loadtxt('x.csv')",
    ),
    Job("ld.read_prior('u.csv').overlap_moments(20)", (5, 100, 1000), _VECTORS),
    *_make_jobs(
        [
            "ld.as_law(scipy.stats.gamma(2.5)).hermite_weights(size)",
            "ld.as_law(scipy.stats.poisson(3)).hermite_weights(size)",
            "ld.as_law(scipy.stats.gumbel_r()).hermite_weights(size)",
            "ld.as_law(sympy.stats.Beta('x', 2, 3)).hermite_weights(size)",
        ],
        (4, 10, 100),
        "import scipy.stats, sympy.stats",
    ),
    *_make_jobs(
        [
            *(f"subspace.{name}(Y)" for name in ("spectral", "spectral_matrix", "recover", "alternating_directions")),
            *(
                f"subspace.{name}()(Y)"
                for name in ("CentredNorm", "CoordinateSums", "HermiteNorm", "Quartic", "TracePower")
            ),
            "subspace.success_condition(draw.vector, Y.shape[1])",
            "subspace.entrywise_error(Y[:, 0], draw.vector)",
            "subspace.squared_overlap(Y[:, 0], draw.vector)",
        ],
        _ROWS,
        _TALL,
        "np.linalg.eigh((Y.T * (Y * Y).sum(axis=1)) @ Y)",
    ),
    *_make_jobs(
        [f"subspace.{name}(Y)" for name in ("linear_program", "brute_force", "lattice", "sum_of_squares")],
        (60, 200, 2000),
        _SUBSPACE.format(8, "size"),
    ),
    *_make_jobs(
        [
            f"tensor.{name}(A)"
            for name in (
                "unfolding",
                "shifted_power",
                "partial_trace",
                "power_iteration",
                "kronecker_spectral",
                "recover",
            )
        ],
        _ENTRIES,
        _TENSOR,
        "baselines.unfold_with_numpy(A)",
    ),
    *_make_jobs(["tensor.certificate(A)", "tensor.maximum_likelihood(A)"], (1000, 10**5, 10**6), _TENSOR),
    *_make_jobs(["tensor.kikuchi(A)", "tensor.pseudo_expectation(A)"], _FEW_ENTRIES, _TENSOR),
    Job("tensor.sum_of_squares(A)", (27, 200, 2000), _TENSOR),
    *_make_jobs(["tensor.sample_unfolding(size, size**0.8)", "tensor.unfolding_overlap(size, size**0.8)"], _ROWS, ""),
    *_make_jobs(
        [
            f"matrix.{call}"
            for call in ("centred_adjacency(A)", "edge_count(A)", "planted_subgraph(A, k)", "subgraph_statistic(A)")
        ],
        _ENTRIES,
        _GRAPH,
        "np.linalg.eigvalsh(A.astype(float))",
    ),
    *_make_jobs(
        ["matrix.eigenpair(M)", "matrix.diagonal_thresholding(M, 10)"], _ENTRIES, _MATRIX, "np.linalg.eigvalsh(M)"
    ),
    *_make_jobs(
        ["matrix.first_order(X, y)", "matrix.phase_retrieval(X, y)"], _ROWS, _LABELED, "np.linalg.eigh((X.T * y) @ X)"
    ),
    *_make_jobs(
        [
            "plot.save(plot.advantage(model, 'd', ax=plot.axes(), n=n, d=axis(d, size), D=[4, 16]), 'a.pdf')",
            "plot.data(plot.weights(model, size))",
            "plot.phase_diagram(alpha=np.linspace(0, 1, size), beta=np.linspace(0.1, 1, 100))",
            "plot.power(model, 'd', n=10 * size, d=[5, 10, 20], trials=20)",
            "plot.overlap(model, 'd', n=10 * size, d=[5, 10, 20], trials=10)",
            "plot.spectrum(model, n=100 * size, d=30)",
            "plot.certificates(d=[5, round(size**0.5)])",
        ],
        (10, 100, 1000),
        _SPARSE,
    ),
]

_MU = "--mu 'SparseRademacher({RHO})'"
_GRID_COMMAND = f"lowdeg table {_MU} -D 20 -n log:{{n}}:{{9 * n}}:{{{_LENGTH}}} -d log:{{d}}:{{9 * d}}:{{{_LENGTH}}}"
COMMAND_JOBS = [
    *(Job(f"{_GRID_COMMAND} -o a.{suffix}", (9, 10**5, 10**6)) for suffix in ("csv", "json", "txt")),
    *(
        Job(f"lowdeg {command} {_MU} {options} -D {{size}}", sizes)
        for command, options, sizes in (
            ("advantage", "-n {n} -d {d}", _DEGREES),
            ("formula", "", (4, 6, 60)),
            ("weights", "", _DEGREES),
            ("threshold d", "-n {n}", _DEGREES),
            ("thresholds d", "-n log:{n}:{9 * n}:5", (4, 40, 400)),
            ("exponent", "-d 'n**(2/5)'", _LOW_DEGREES),
            ("leading-term", "-d 'n**(2/5)'", _LOW_DEGREES),
            ("boundary beta", "-d 'n**beta'", _LOW_DEGREES),
            ("classify-scaling", "-d 'sqrt(n)*log(n)'", _LOW_DEGREES),
            ("enclose", "-n {n**4} -d {d**6}", (100, 10**8, 10**9)),
            ("explain", "-n {n} -d {d}", _DEGREES),
            ("plot advantage", "-n {n} -d log:{d}:{9 * d}:30 -o a.pdf", (4, 40, 400)),
        )
    ),
    Job("lowdeg derive-bound --mu 'GaussHermite({size})' --latex", (2, 4, 40)),
    Job(f"lowdeg spectral-limit {_MU} -n {{n}} -d {{d}} --side {{size}} --entry-degree 4", (10, 10**5, 10**6)),
    Job(f"lowdeg simulate {_MU} -n {{size}} -d 20 --trials 20", _ROWS),
    Job(f"lowdeg sample {_MU} -n {{size}} -d 20 -o Y.csv", _ROWS),
    Job(
        "lowdeg recover Y.csv -o v.csv", _ROWS, _SUBSPACE.format(20, "size") + "; np.savetxt('Y.csv', Y, delimiter=',')"
    ),
    Job("lowdeg certificate A.npy", (1000, 10**5, 10**6), f"{_TENSOR}; np.save('A.npy', A)"),
    Job("lowdeg typeset a.csv -o a.tex", (9, 1000, 10**4), f"{_TABLE}; table.to_csv('a.csv', index=False)"),
]
