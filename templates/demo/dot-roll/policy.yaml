test: sh test.sh
notice: "This is a demo. Its agents replay recorded edits and verdicts, and call no model. The tests, checks and merges are real."
