CFLAGS = -O2 -Werror=implicit-function-declaration
OBJECTS = $(patsubst %.c,%.o,$(wildcard src/*.c))

all: routes check

routes: $(OBJECTS)
	$(CC) -o $@ $(OBJECTS) -lm

$(OBJECTS): $(wildcard src/*.h)

check: $(wildcard checker/*)
	$(CC) $(CFLAGS) -o $@ checker/*.c -lm

clean:
	rm -f routes check $(OBJECTS)

.PHONY: all clean
