# The project says what it is.
test -s README.md
