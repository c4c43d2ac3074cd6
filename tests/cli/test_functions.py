"""Every function describes itself, and its example holds."""

import json

import pytest

from support.worker import flatmill

FUNCTIONS = json.loads(flatmill("help", "--json").stdout)["functions"]
each_function = pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function["name"])


def spelled(text):
    return json.loads(text, parse_float=lambda digits: ("number", digits), object_pairs_hook=tuple)


def test_the_list_has_each_function_once(cli):
    names = [function["name"].lower() for function in FUNCTIONS]
    assert len(set(names)) == len(names) > 60
    listed = [line.strip() for line in cli("help", "functions").stdout.splitlines() if line.startswith(" ")]
    assert listed == [f"{function['name']}({function['parameters']})" for function in FUNCTIONS]


@each_function
def test_help_has_parameters_a_sentence_and_an_example(cli, function):
    assert function["parameters"] is not None
    assert function["help"].endswith(".")
    assert f"{function['name']}(" in function["example"]["expression"]
    shown = cli("help", function["name"].upper()).stdout
    assert f"{function['name']}({function['parameters']})\n" in shown
    assert all(part in shown for part in function["example"].values())


@each_function
def test_example(cli, function):
    example = function["example"]
    if function["name"] == "groupSize":
        # Only a merge has a group. If the example holds for a group of one, the two records stay apart.
        holds = f"({example['expression']}) == {example['value']}"
        stage = json.dumps({"merge": {"group_by": "/k", "complete_when": holds}})
        record = json.dumps({"k": 1, **json.loads(example["record"])})
        done = cli("apply", "-e", stage, stdin=f"{record}\n{record}")
        assert len(done.stdout.splitlines()) == 2, done.stderr
        return
    done = cli("eval", "--", example["expression"], stdin=example["record"])
    assert done.returncode == 0, done.stderr
    assert spelled(done.stdout) == spelled(example["value"])


def test_a_misspelt_function_gets_advice(cli):
    done = cli("help", "toLowerCas")
    assert done.returncode == 2
    assert "did you mean 'toLowerCase'?" in done.stderr


def test_a_mistaken_call_is_explained_in_full(cli):
    assert "did you mean 'toLowerCase'?" in cli("eval", "toLowerCas(/a)").stderr
    assert "`flatmill help functions` lists them" in cli("eval", "zzzzzz()").stderr
    assert "at position 15" in cli("eval", "mapOf('a', 1, /b < 2)").stderr
