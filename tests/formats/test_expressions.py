import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from entrolab import InputError
from entrolab.formats.expressions import read_question
from entrolab.information.forms import written


def claims(text, variables=None):
    found = read_question(text, [], variables, statement=True).claims
    return [(list(claim.form), claim.equal) for claim in found]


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
        ("H(A,B,C,D,E,F,G,H,J) >= 0", "1 to 8"),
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
        assert read_question("".join(tokens), [], None, statement).variables


@given(st.lists(st.sampled_from([0, 0, 0, 1, -1, 2]), min_size=8, max_size=8))
def test_a_written_form_reads_back(coefficients):
    text = written(np.array(coefficients, object), "XYZ")
    assert claims(f"{text} >= 0", list("XYZ")) == [(coefficients, False)]
