import numpy as np
import pytest
from numpy.testing import assert_allclose

from baselines_imit.engine.gradient_steps import GradientSteps, Objective
from baselines_imit.runtime.errors import TrainingError
from baselines_imit.runtime.tf import tf

both_ways = pytest.mark.parametrize("compile", [False, True], ids=["one by one", "compiled"])


@pytest.fixture
def problem(session):
    """a chases x + b and has a target; b chases 2 * that target, in every second step."""
    a, b, target, two = (tf.Variable(value) for value in ([0.0], [1.0], [0.5], 2.0))
    x = tf.placeholder(tf.float32, [3])
    errors = a - x - b
    objectives = [
        Objective("a", tf.reduce_mean(errors**2), [a], 0.1, target=[target], tau=0.25, target_every=3),
        Objective("b", tf.reduce_sum((b - two * target) ** 2), [b], lambda f: 0.1 * f, every=2, metrics={"x": x}),
    ]
    session.run(tf.global_variables_initializer())
    return GradientSteps([x], objectives, errors), lambda: np.ravel(session.run([a, b, target]))


def by_hand(xs):
    values, target, m, v, t, errors = np.array([0.0, 1.0]), 0.5, np.zeros(2), np.zeros(2), np.zeros(2), []
    for step, x in enumerate(xs, 1):
        errors.append(values[0] - x - values[1])
        gradients = [2 * errors[-1].mean(), 2 * (values[1] - 2 * target)]
        for i, lr in [(0, 0.1), (1, 0.05)][: 2 - step % 2]:
            t[i] += 1
            m[i], v[i] = 0.9 * m[i] + 0.1 * gradients[i], 0.999 * v[i] + 0.001 * gradients[i] ** 2
            values[i] -= lr * m[i] / (1 - 0.9 ** t[i]) / (np.sqrt(v[i] / (1 - 0.999 ** t[i])) + 1e-7)
        if step % 3 == 0:
            target += 0.25 * (values[0] - target)
    return [*values, target], np.array(errors)


@both_ways
def test_the_steps_are_adams_with_delays_and_targets(problem, compile):
    steps, read = problem
    xs = np.random.default_rng(0).normal(size=(10, 3))
    first, second = (steps.run([half], 0.5, compile) for half in (xs[:5], xs[5:]))
    values, errors = by_hand(xs)
    assert steps.is_compiled == compile
    assert_allclose(read(), values, atol=1e-5)
    assert_allclose(np.concatenate([first.errors, second.errors]), errors.ravel(), atol=1e-5)
    assert second.metrics["a"] == pytest.approx(np.mean(errors[5:] ** 2), rel=1e-4)
    assert second.metrics["x"] == pytest.approx(xs[5::2].mean(), rel=1e-4)
    assert set(steps.run([xs[:1]], 0.5).metrics) == {"a"}


@both_ways
def test_a_loss_that_is_not_finite_stops_the_run(problem, compile):
    with pytest.raises(TrainingError, match="a is inf"):
        problem[0].run([np.full((1, 3), 1e30)], 1.0, compile)
