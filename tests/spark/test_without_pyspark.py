import subprocess
import sys


def test_the_import_names_the_extra():
    hidden = "import sys; sys.modules['pyspark'] = None; import guileless.spark"
    result = subprocess.run([sys.executable, "-c", hidden], capture_output=True, text=True)
    assert "guileless[spark]" in result.stderr
