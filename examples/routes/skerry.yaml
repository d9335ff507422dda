description: |
  Make this C program faster. It reads a road map and answers questions about it, and its answers must stay exact.

  The input has three lists, each after a line with its length:
  - Places, as "NAME X Y". Names differ, and have up to 15 letters. X and Y are whole numbers from 0 to 1000000.
  - Roads, as "NAME NAME LENGTH". A road goes both ways, and is never shorter than the straight line between its ends.
    Its length is a whole number from 1 to 10000000.
  - Questions, each answered on a line. "near X Y" asks for the name of the nearest place, or of the first listed among
    equals. "route NAME NAME" asks for the length of the shortest way, or -1 if there is none.

  The score is the processor time of the whole process in milliseconds, on a map that is drawn afresh each time, with
  some thousands of places and questions. The winner will be judged on maps of another size and shape. The program is
  built with "cc -O2 src/*.c -lm". It cannot write files, or start threads or processes.

program: [src/*.c, src/*.h]

# Runs once. Each candidate then compiles only the files that it changed.
setup: make -s

evaluate:
  - name: build
    run: make -s
    keep: true
  - name: test
    run: ./check test
    timeout: 10
  - name: benchmark
    run: ./check time plains.txt
    timeout: 20

# It takes the place of the last stage.
heldOut:
  evaluate: ./check time coast.txt
  files: [coast.txt]

minimize: true
parallel: 1
