#pragma once
#include <stdint.h>

typedef struct {
    volatile uint8_t control;
    volatile uint32_t status;
    volatile uint16_t baud;
    volatile uint32_t data;
} uart_regs;

#define UART ((uart_regs *)0x40004400)
#define UART_RECEIVED 0x20
#define UART_READY 0x80

extern volatile uint32_t ticks;

uint16_t adc_read(uint8_t pin);
