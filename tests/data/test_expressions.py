import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from entrolab import InputError
from entrolab.data.questions.expressions import read_question
from entrolab.information.forms import ONE, Form, Log, written


def claims(text, variables=None):
    found = read_question(text, [], variables, statement=True).claims
    return [(claim.form, claim.equal) for claim in found]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("H(XY) >= H(X)", "H(X,Y) - H(X) >= 0"),
        ("I(X:Y|Z) ≤ 2H(Z)", "H(X Z) + H(Y,Z) - H(X,Y,Z) <= 3*H(Z)"),
        ("I(X;Y;Z) = 0", "I(X;Y) - I(X;Y|Z) == 0"),
        ("0.8 H(A1) >= 1/2 H(A1A2) − -1", "(8H(A1) - 5H(A1,A2))/10 >= 1"),
        ("H(key|msg) >= I(I;H)", "H(key,msg) - H(msg) + H(H|I) >= H(H)"),
        ("X -> Y -> Z", "I(X;Z|Y) = 0"),
        ("X - Y,W - Z", "I(X;Z|Y,W) = 0"),
        ("X_|_Y | Z", "I(X;Y|Z) = 0"),
        ("X₁X₂ -> (Y_{1},W) -> X1,X2", "I(X1,X2;X1,X2|Y_1,W) = 0"),
        ("X ⊥ Y", "indep(X, Y)"),
        ("Z = f(X,Y)", "H(Z|X,Y) = 0"),
    ],
)
def test_notations(typed, plain):
    assert claims(typed) == claims(plain)


def test_names():
    assert read_question("H(SNR) >= H(X10,X2)", [], None, True).variables == ["SNR", "X2", "X10"]
    assert claims("I(a;b|cd) >= H(c)", list("abcd")) == claims("I(a;b|c,d) >= H(c)")
    assert len(claims("W -> X -> Y -> Z")) == len(claims("0 <= H(X) <= 1")) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("H(X) + * 2 >= 0", "column 8: unexpected '\\*'"),
        ("H(X >= 0", "column 5"),
        ("H(X)", "ends too early"),
        ("1 >= I(X,Y)", "column 6: I.*needs 2"),
        ("H(X) H(Y) >= 0", "not linear"),
        ("H(X)/H(Y) >= 0", "ratio must be"),
        ("H(X)/0 >= 0", "division by zero"),
        ("H(X) > 0", "strict"),
        ("H(SNR,X) >= H(S)", "column 3: SNR could be one variable or S, N, R"),
        ("I(a;b|cd) >= H(c)", "cd could be"),
        ("I(M;YrYd) >= I(M;Yr)", "YrYd could be"),
        ("H(αβ) >= H(α)", "αβ could be"),
        ("H(X_1..X_65) >= 0", "1 to 64"),
        ("__import__('os')", "column 1"),
    ],
)
def test_errors(text, message):
    with pytest.raises(InputError, match=message):
        claims(text)


TOKENS = "H( I( ) ( X Y XY ab , ; | + - / * 2 0 .5 1e99 <= = -> _|_ =f( é"


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*TOKENS.split(), " "]), max_size=14), st.booleans())
def test_any_text_is_read_or_refused(tokens, statement):
    with contextlib.suppress(InputError):
        assert read_question("".join(tokens), [], None, statement, asking=True).variables


@given(st.lists(st.sampled_from([0, 0, 0, 1, -1, 2]), min_size=10, max_size=10))
def test_a_written_form_reads_back(coefficients):
    form = Form.of(zip([*range(1, 8), ONE, Log(3), "R"], coefficients, strict=True))
    assert claims(f"{written(form, 'XYZ')} >= 0", list("XYZ")) == [(form, False)]


def understood(text, given=(), statement=True):
    question = read_question(text, [given] if given else [], None, statement, asking=True)
    return question.given if given else question.wording


@pytest.mark.parametrize(
    ("given", "constraints"),
    [
        ("H(X) <= 1\nH(Y) <= 1\n", ["H(X) <= 1", "H(Y) <= 1"]),
        ("I(X;Y) = 0; -H(Y) >= -1;", ["I(X;Y) = 0", "-H(Y) >= -1"]),
        ("X _|_ Y\r\n\r\nY _|_ Z  # a remark", ["X _|_ Y", "Y _|_ Z"]),
        ("H(X) <= 1,\nX ⊥⊥ Y′ | Z.", ["H(X) <= 1", "X _|_ Y' | Z"]),
        ("Xo-oYo-oZ", ["X -> Y -> Z"]),
        ("H(X) <= H(Y) +\n H(Z)\n - 1\nX = f(Y,\nZ)", ["H(X) <= H(Y) + H(Z) - 1", "X = f(Y,Z)"]),
        ("0 <= 2 H(XY) <= 1", ["0 <= 2*H(X,Y) <= 1"]),
        *(
            (f"X{sign}Y{sign}Z", ["X -> Y -> Z"])
            for sign in (
                " -o- ",
                "-o-",
                " - o - ",
                " o-o ",
                "—∘—",
                " ⊸ ",
                " <--> ",
                " -O- ",
                " -o ",
            )
        ),
    ],
)
def test_constraints_as_they_are_understood(given, constraints):
    assert understood("H(X) >= H(Y)", given) == constraints


def test_a_variable_named_o():
    assert understood("H(O) >= H(X)", "X - O - Y") == ["X -> O -> Y"]
    assert understood("H(o) >= H(X)", "X -o- o -o- Y") == ["X -> o -> Y"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("H(X) <= 1 H(Y) <= 1", "column 11: a new statement could start here"),
        ("X -> Y -> Z A -> B -> C", "a new statement"),
        ("X _|_ Y, Z _|_ W", "a new statement"),
        ("- H(X) <= 1\n- H(Y) <= 1", "an item of a list"),
        ("H(X) <= 1 -H(Y) >= -2", "point both ways"),
        ("H(X,Y) <= H(X)   (2)", "a number in a list"),
        ("1. H(X) <= 1", "a number in a list"),
        ("markov: X, Y, Z", "a label"),
        ("X -> Y -> X-hat", "write every arrow"),
        ("X -e- Y -e- Z", "write every arrow"),
        ("H(X²) = H(X₂)", "would both be X2"),
        ("X _|_ Y given Z", "need not be two variables"),
        ("H(packet loss) <= 1", "need not be two variables"),
        ("H(uv) + H(vw) + H(uw) >= 2H(uvw)", "uv could be one variable or u, v"),
        ("H(SNR) >= H(S)", "SNR could be"),
        ("H(TX) >= H(RX)", "TX could be"),
        ("H(keymsg) >= H(key) + H(msg)", "keymsg could be one variable or key, msg"),
        ("H(X_1) >= H(X1)", "nearly one name"),
        ("H(X) >= H(x)", "nearly one name"),
    ],
)
def test_two_readings_are_asked_about(text, message):
    with pytest.raises(InputError, match=message):
        understood(text)


def test_words_that_have_one_reading():
    assert understood("H(age|sex) <= H(income)") == "H(age|sex) <= H(income)"
    assert understood("H(XY)/(2H(SNR) - 1)", statement=False) == "H(X,Y)/(2*H(SNR) - 1)"


@settings(max_examples=300)
@given(
    st.recursive(
        st.sampled_from(["H(XY)", "I(X:Y|Z)", "2", "0.5 H(Z)"]),
        lambda inner: st.builds(
            str.format,
            st.sampled_from(["{} - {}", "({}) + {}", "{} - ({})", "-({})/3 + 2({})"]),
            inner,
            inner,
        ),
    )
)
def test_the_wording_means_what_was_typed(text):
    typed = read_question(f"{text} >= 0", [], list("XYZ"), True)
    assert claims(typed.wording, list("XYZ")) == claims(f"{text} >= 0", list("XYZ"))
