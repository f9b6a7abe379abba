import re
from pathlib import Path


def test_the_example_of_the_python_page_runs_and_guesses_right():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", page.partition("## `COBRA`")[2], re.DOTALL)[1], names)
    assert names["action"] == names["y"][0]
