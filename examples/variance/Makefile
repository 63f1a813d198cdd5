# An ordinary Makefile, which knows nothing of errflow.
CFLAGS = -O2

variance: main.o statistics.o
	$(CC) $(LDFLAGS) -o $@ $^

main.o statistics.o: statistics.h
