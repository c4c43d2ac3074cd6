"""What CSV makes of numbers in text, empty lists and lone nulls."""

import csv
import io

import pytest

from support.worker import flatmill


def as_csv(records, *stages):
    options = [word for stage in stages or ["flatten"] for word in ("-e", stage)]
    done = flatmill("apply", *options, "--output-format", "csv", stdin=records)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_text_that_spells_a_number_is_not_guarded():
    record = '{"-1":"-4.20","b":"-1e-3","c":"+47 1","d":"-1+2","e":"-","f":"-2\\t"}'
    assert as_csv(record) == "-1,b,c,d,e,f\n-4.20,-1e-3,'+47 1,'-1+2,'-,'-2\t\n"


@pytest.mark.parametrize(
    ("records", "flatten", "expected"),
    [
        ('{"l":[{"a":1}]}\n{"l":[]}', "{}", 'l.a\n1\n""\n'),
        (
            '{"s":"x,\\"y","l":[],"n":1}\n{"l":null}\n{"s":"","l":[{"a":2}],"n":3}',
            "{separator: _}",
            's,n,l_a\n"x,""y",1,\n,,\n"",3,2\n',
        ),
        ('{"l":[],"n":1}\n{"l":[[7]],"n":2}', "{}", "n,l[0]\n1,\n2,7\n"),
    ],
)
def test_an_empty_list_makes_no_column_beside_those_of_its_items(records, flatten, expected):
    assert as_csv(records, "pivot: {field: l}", f"flatten: {flatten}") == expected


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ('{"l":[],"n":1}\n{"l":[5,{"a":6}],"n":2}', "l,n,l.a\n,1,\n5,2,\n,2,6\n"),
        ('{"l":[],"last":1}', "l,last\n,1\n"),
        ('{"l":[1],"u":null,"u_id":2}', "l,u,u_id\n1,,2\n"),
    ],
)
def test_other_empty_columns_stay(records, expected):
    assert as_csv(records, "pivot: {field: l}", "flatten") == expected


@pytest.mark.parametrize(
    ("stage", "header"),
    [("flatten", [["a"]]), ("order: {fields: a}", [["a"]]), ("order: {fields: a, output_type: list}", [])],
)
def test_a_lone_null_is_a_row(stage, header):
    text = as_csv('{"a":null}\n{"a":1}\n{"a":null}', stage)
    assert list(csv.reader(io.StringIO(text))) == [*header, [""], ["1"], [""]]


def test_a_lone_null_is_an_empty_cell_once_there_are_more_columns():
    assert as_csv('{"a":null}\n{"b":1}') == "a,b\n,\n,1\n"
