from typocombine.cli import script

script()
