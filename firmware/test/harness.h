// What every harness shares: it is run as `harness INPUT OUTPUT`, on the host or under QEMU.
//
// Structs are read and written as they lie in memory, which is the same on both and in NumPy.
#ifndef HT_HARNESS_H
#define HT_HARNESS_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    FILE *input, *output;
} harness;

static inline void require(bool condition, const char *otherwise) {
    if (!condition) {
        fprintf(stderr, "%s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

static inline harness harness_open(int argc, char **argv) {
    require(argc == 3, "usage: harness INPUT OUTPUT");
    harness files = {fopen(argv[1], "rb"), fopen(argv[2], "wb")};
    require(files.input && files.output, "cannot open the files");
    // Under QEMU, each refill of a buffer is a slow call to the host.
    setvbuf(files.input, NULL, _IOFBF, 1 << 16);
    setvbuf(files.output, NULL, _IOFBF, 1 << 16);
    return files;
}

static inline bool harness_has_more(harness files) {
    return ungetc(getc(files.input), files.input) != EOF;
}

static inline void harness_read(harness files, void *into, size_t bytes) {
    require(fread(into, 1, bytes, files.input) == bytes, "the input is cut short");
}

static inline void harness_write(harness files, const void *from, size_t bytes) {
    require(fwrite(from, 1, bytes, files.output) == bytes, "cannot write the output");
}

// Return the exit status.
static inline int harness_close(harness files) {
    return (fclose(files.input) | fclose(files.output)) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
