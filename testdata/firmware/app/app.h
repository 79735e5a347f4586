/* A battery-powered data logger: four ADC channels, a sample ring and a serial link. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint8_t channel;
    uint64_t timestamp;
    uint16_t raw;
#ifdef WITH_SEQUENCE
    uint32_t seq;
    uint8_t gain;
#endif
    float value;
    bool valid;
} sample_t;

typedef struct {
    uint16_t head;
    uint16_t tail;
    sample_t slots[256];
    uint32_t dropped;
} ring_t;

enum level { LEVEL_DEBUG, LEVEL_INFO, LEVEL_ERROR };

struct log_rec {
    enum level level;
    const char *text;
    uint16_t code;
    uint32_t tick;
    uint8_t task;
};

struct calibration {
    float gain;
    int16_t offset;
};

struct channel {
    bool enabled;
    struct calibration cal;
    uint8_t pin;
    sample_t last[2];
};

struct board {
    uint32_t serial;
    struct channel ch[4];
};

struct command {
    char key;
    void (*run)(int argument);
    uint8_t privileged : 1;
    uint8_t hidden : 1;
    const char *help;
};

extern ring_t ring;
extern struct board board;

void log_write(enum level level, uint16_t code, const char *text);
void shell_feed(char key);
