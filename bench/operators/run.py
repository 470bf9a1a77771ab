"""The time to the first operator, from a large database and from a small one."""

from report import counters, report

if __name__ == "__main__":
    times = counters("operators_bench")["first_operator"]
    work = "first operator from a database of 10,000"
    report(work, "from a database of 10", times["ours"], times["beside"], at_most=1.5)
