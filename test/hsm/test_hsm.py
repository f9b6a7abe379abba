import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from qmind_ros.cli.main import main
from qmind_ros.decision.answers import HsmAnswers
from qmind_ros.hsm.fitting import Likelihood
from qmind_ros.hsm.poll import read_poll
from qmind_ros.hsm.sequences import AnswerSequences
from qmind_ros.hsm.structure import smallest_structure

SIZES = (2, 3, 4)
ABC = smallest_structure(SIZES, [(0, 2), (1, 2)]).with_ranks(2, (2, 1, 1, 2))
HEADER = "first,first_value,second,second_value,count\n"
# Invented counts. The two answers agree 70% of the time in either order.
ROWS = (
    "A,yes,B,yes,200\nA,yes,B,no,20\nA,no,B,yes,100\nA,no,B,no,80\n"
    "B,yes,A,yes,235\nB,yes,A,no,100\nB,no,A,yes,20\nB,no,A,no,45\n"
)


def random_model(seed):
    rng = np.random.default_rng(seed)
    state = rng.normal(size=6) + 1j * rng.normal(size=6)
    projectors = ABC.projectors(ABC.unitaries(rng.normal(size=ABC.angle_count)))
    return state / np.linalg.norm(state), projectors


@pytest.fixture
def questions(tmp_path, capsys):
    def run(table, *options):
        if isinstance(table, str):
            (tmp_path / "table.csv").write_text(table)
            table = tmp_path / "table.csv"
        code = main(["questions", str(table), *options])
        out, err = capsys.readouterr()
        return code, json.loads(out) if out and "--json" in options else out, err

    return run


@given(st.integers(0, 1000))
def test_projectors_are_complete_of_their_ranks_and_commute_only_if_compatible(seed):
    a, b, c = np.split(random_model(seed)[1], [2, 5])
    for projectors in (a, b, c):
        assert np.allclose(projectors.sum(axis=0), np.eye(6))
        assert np.allclose(projectors @ projectors, projectors)
    assert np.allclose(np.trace(c, axis1=1, axis2=2), (2, 1, 1, 2))
    assert np.allclose(a[0] @ b[1], b[1] @ a[0])
    assert not np.allclose(a[0] @ c[1], c[1] @ a[0])


@given(st.integers(0, 1000))
def test_a_sequence_has_the_squared_length_of_the_projected_state(seed):
    state, projectors = random_model(seed)
    sequences = AnswerSequences([((2, 3), (0, 1), (1, 0))], SIZES, lapses=False)
    found = sequences.probabilities(state[None, None], projectors[None], np.zeros(1))
    plain = np.linalg.norm(projectors[2] @ projectors[1] @ projectors[8] @ state) ** 2
    assert found.item() == pytest.approx(plain)


@given(st.integers(0, 1000), st.floats(0.01, 0.9))
def test_the_fitter_and_the_robot_agree_on_lapses(seed, lapse):
    state, projectors = random_model(seed)
    histories = [((2, c), (0, a), (1, 0)) for c, a in product(range(4), range(2))]
    sequences = AnswerSequences(histories, SIZES, lapses=True)
    found = sequences.probabilities(state[None, None], projectors[None], np.array([lapse]))
    person = HsmAnswers(np.array([0, 2, 5, 9]), state[None], projectors, lapse)
    stepwise = [
        np.prod([person.following(history[:n], q)[y, 0] for n, (q, y) in enumerate(history)])
        for history in histories
    ]
    assert found.ravel() == pytest.approx(stepwise)


def test_the_authors_parameters_reproduce_their_tables(real_data):
    state = np.array([0.2685, -0.76, 0.0883, 0.3514, -0.1935, -0.426])
    on_a = np.pi / 2 * np.array([[1 / 3, 1], [1, -1 / 3]])
    on_b = np.pi / 2 * np.array([[-1 / 15, 2.1, 0], [2.1, 0, 2.1], [0, 2.1, 1 / 15]])
    projectors = ABC.projectors([np.eye(2), np.eye(3), np.kron(expm(-1j * on_a), expm(-1j * on_b))])
    problem = Likelihood(ABC, read_poll(real_data / "questions/abc_artificial.csv").tables)
    expected = problem.expected_counts(state[None] / np.linalg.norm(state), projectors)
    assert expected / 100 == pytest.approx(problem.counts / 100, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "structure", "hsm", "joint"),
    [
        ("abc_artificial", "A,C B,C --ranks C=2,1,1,2", 0.001, 54.31),
        ("ahiu_artificial", "A,H I,U --dimensions 2,2", 0.001, 183.22),
        ("psa_death", "I,L B,P --dimensions 2,2", 145.685, 9.26),
        ("clinton_gore", "A,B --dimensions 4", 0.015, 10.16),
        ("rose_jackson", "A,B --dimensions 4", 28.575, 67.22),
    ],
)
def test_published_tables_are_fitted(real_data, questions, name, structure, hsm, joint):
    path = real_data / "questions" / f"{name}.csv"
    _, summary, _ = questions(path, "--json", "--incompatible", *structure.split())
    assert summary["g2"]["hsm"] < hsm
    assert summary["g2"]["joint"] == pytest.approx(joint, abs=0.005)


def test_the_clinton_gore_poll_keeps_the_qq_equality(real_data, questions):
    _, summary, _ = questions(real_data / "questions/clinton_gore.csv", "--json")
    (test,) = summary["order_effects"]
    assert test["qq"] == pytest.approx(0.0031, abs=5e-5)
    assert test["p"] < 0.05 < test["qq_p"]


def test_it_chooses_rank_two_and_finds_the_rates_with_no_question_before(questions):
    _, summary, _ = questions(HEADER + ROWS, "--json")
    assert summary["g2"]["hsm"] < 0.001 < 10 < summary["g2"]["joint"]
    assert summary["candidates"][0]["dimensions"] == [4]
    assert summary["rates"]["hsm"]["A"]["yes"] == pytest.approx(220 / 400, abs=1e-3)
    assert summary["rates"]["hsm"]["B"]["yes"] == pytest.approx(335 / 400, abs=1e-3)


def test_the_explanation_keeps_names_as_text(questions):
    code, out, _ = questions(HEADER + ROWS.replace("A,", "[red]A,"))
    assert code == 0
    assert "The order of B and [red]A changes the answers." in out


def test_letter_case_and_the_spelling_of_numbers_do_not_split_an_answer(tmp_path):
    (tmp_path / "t.csv").write_text(HEADER + "A,2,B,Yes,5\na,1.0,b,no,6\nA,1,B,YES,7\n")
    poll = read_poll(tmp_path / "t.csv")
    assert poll.values == (("1", "2"), ("Yes", "no"))
    assert poll.tables[0].counts.tolist() == [[7, 6], [5, 0]]


def test_counts_that_miss_their_stated_total_bring_a_warning(questions):
    table = HEADER.replace("count", "count,n") + ROWS.replace("\n", ",500\n")
    code, _, err = questions(table, "--incompatible", "A,B", "--dimensions", "2")
    assert code == 0
    assert "line 2: n is 500" in err


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS + "A,no,B,no,1\n", "", "line 10: these answers were already counted on line 5"),
        (ROWS.replace("80", "-80"), "", "line 5: count is -80"),
        (ROWS.replace("80", "many"), "", "line 5: count is 'many'"),
        (ROWS + "A,no,B,,1\n", "", "line 10: second_value is empty"),
        (ROWS + "A,no,A,no,1\n", "", "line 10: 'A' is both first and second"),
        (ROWS + "A,no,C,no,9\n", "", "line 10: 'no' is the only answer to 'C'"),
        ("A,1,B,1,0.5\nA,2,B,2,0.5\n", "", "line 2: the counts of A then B add up to 1"),
        ("".join(f"A,{n},B,1,5\n" for n in range(13)), "", "line 14: 'A' may have at most 12"),
        ("", "", "no row has a second question"),
        (ROWS, "--incompatible A,C", "no question 'C'"),
        (ROWS, "--incompatible A", "two questions or more"),
        (ROWS, "--dimensions 4", "Give --incompatible too"),
        (ROWS, "--incompatible A,B --dimensions 1", "'A' needs 2 dimensions"),
        (ROWS, "--incompatible A,B --dimensions 32", "too large"),
        (ROWS, "--incompatible A,B --ranks A=2,2", "add up to its 2 dimensions"),
    ],
)
def test_a_bad_table_or_option_is_named(questions, rows, options, message):
    code, _, err = questions(HEADER + rows, *options.split())
    assert code == 1
    assert message in err
