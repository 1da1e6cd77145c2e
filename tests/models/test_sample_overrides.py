"""Simulations of built-in models honor a subclass's overrides."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest

import lowdeg as ld
from lowdeg import simulate

MODELS = [
    ld.PlantedDirection(ld.Rademacher(), ld.Sphere(3), 6),
    ld.SpikedWigner(2, ld.Sphere(3)),
    ld.SpikedWishart(2, ld.Sphere(3), 6),
    ld.TensorPCA(2, ld.Sphere(3)),
    ld.SingleIndex(ld.AbsLink(), ld.Sphere(3), 6),
    ld.PlantedClique(6, 3),
    ld.PlantedDenseSubgraph(6, 3, 0.9, 0.2),
]


class OverrideCalledError(Exception):
    pass


def raise_override_called(*arguments):
    raise OverrideCalledError


def create_subclass_instance(value, **members):
    return type("Derived", (type(value),), members)(**value._get_arguments())


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_model_override_reaches_tests_views_and_estimator(model):
    derived, rng = create_subclass_instance(model, sample=raise_override_called), np.random.default_rng(0)
    assert all(derived.fast_route(test) is None for test in derived.tests().values())
    with pytest.raises(OverrideCalledError):
        derived.excess_estimates(2)(1, rng)
    for view in derived.views().values():
        with pytest.raises(OverrideCalledError):
            view(rng, False)


def test_override_without_signal_has_no_power():
    model = ld.SpikedWigner(10, ld.Sphere(10))
    derived = create_subclass_instance(model, sample=lambda _, rng, null=False: model.sample(rng, True))
    power = simulate.detection({"built-in": model, "derived": derived}, trials=100, calibration=100, D=2).power
    assert power[0] == 1 and power[1] < 0.25


def test_estimator_is_unbiased_with_an_equivalent_override():
    model = ld.PlantedDirection(ld.Gaussian(0, "1/4"), ld.Sphere(2), 2)
    derived = create_subclass_instance(model, sample=lambda _, rng, null=False: model.sample(rng, null))
    estimates = derived.excess_estimates(2)(2000, np.random.default_rng(0))
    # The excess is n b_2 m_2, with b_2 = (1/4 - 1)^2 / 2 and m_2 = 1/2.
    assert abs(estimates.mean() - 9 / 32) < 4 * estimates.std() / len(estimates) ** 0.5 < 0.1


@pytest.mark.parametrize(
    "build_model",
    [
        lambda prior: ld.PlantedDirection(ld.Rademacher(), prior, 6),
        lambda prior: ld.SpikedWigner(2, prior),
        lambda prior: ld.SpikedWishart(2, prior, 6),
    ],
)
def test_prior_override_disables_fast_routes(build_model):
    model = build_model(create_subclass_instance(ld.Sphere(3), sample=raise_override_called))
    with pytest.raises(OverrideCalledError):
        simulate.detection(model, trials=2, calibration=19, D=2)
    with pytest.raises(OverrideCalledError):
        model.excess_estimates(2)(1, np.random.default_rng(0))


def test_law_override_draws_one_vector_per_call():
    sizes = set()

    def sample_balanced_signs(self, size, rng):
        sizes.add(size)
        return rng.permutation(np.resize([1.0, -1.0], size))

    law = create_subclass_instance(ld.Rademacher(), sample=sample_balanced_signs)
    model = ld.PlantedDirection(law, ld.Sphere(3), 6)
    simulate.detection(model, trials=5, calibration=19, D=2)
    model.excess_estimates(2)(5, np.random.default_rng(0))
    assert sizes == {6}


def test_override_in_a_nested_law_disables_fast_routes():
    law = create_subclass_instance(ld.Rademacher(), sample=raise_override_called)
    model = ld.PlantedDirection(law.smoothed(0.1), ld.Sphere(3), 6)
    assert model.fast_route(model.tests()["spectral"]) is None
    with pytest.raises(OverrideCalledError):
        simulate.sample(model)


def test_fast_route_is_used_without_override_of_built_in_sampler():
    class CoordinatePrior(ld.Prior):
        dimension = 3

        def overlap_moments(self, D):
            return [1] + ["1/3"] * D

        def sample(self, rng):
            return np.eye(3)[rng.integers(3)]

    for model in (ld.SpikedWigner(2, CoordinatePrior()), create_subclass_instance(MODELS[0])):
        assert model.fast_route(model.tests()["spectral"]) is not None


def test_link_override_requires_a_matching_posterior():
    link = create_subclass_instance(ld.AbsLink(), sample=lambda _, z, rng: z * z)
    with pytest.raises(ld.LowdegError, match="inherits posterior"):
        simulate.advantage(ld.SingleIndex(link, ld.Sphere(3), 2), 2)


def test_hook_override_can_extend_the_built_in_protocol():
    class ExtendedWigner(ld.SpikedWigner):
        def tests(self):
            return {**super().tests(), "maximum": np.max}

    model = ExtendedWigner(20, ld.Sphere(3))
    assert "spectral" in model.tests()
    assert simulate.detection(model, test="maximum", trials=5, calibration=19, D=2).power[0] == 1


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_excess_sampler_pickle_round_trip(model):
    sampler = model.excess_estimates(2)
    expected, actual = (x(3, np.random.default_rng(0)) for x in (sampler, pickle.loads(pickle.dumps(sampler))))
    assert np.array_equal(actual, expected)


def test_numeric_signal_field_is_not_the_signal_hook():
    @dataclass(frozen=True)
    class ScalarShift(ld.Model):
        signal: object

        def series(self):
            return ld.Overlap(ld.Exp(self.signal**2), ld.FiniteSet([[1]]))

    assert "gap" not in str(ld.explain(ScalarShift(2), 4))
