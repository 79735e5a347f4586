#include "board.h"
#include "../app/wire.h"

extern uint32_t data_load[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
int main(void);

volatile uint32_t ticks;

uint16_t adc_read(uint8_t pin) { return (uint16_t)((volatile uint32_t *)0x40012000)[pin]; }

void link_send(const void *bytes, size_t length)
{
    uart_regs *uart = UART;

    for (const uint8_t *next = bytes; length > 0; length--) {
        while (!(uart->status & UART_READY)) {}
        uart->data = *next++;
    }
}

__attribute__((used)) void *memset(void *start, int value, size_t length)
{
    for (volatile uint8_t *byte = start; length > 0; length--)
        *byte++ = (uint8_t)value;
    return start;
}

static void tick(void) { ticks++; }

void reset(void)
{
    for (volatile uint32_t *from = data_load, *to = data_start; to < data_end;)
        *to++ = *from++;
    memset(bss_start, 0, (size_t)(bss_end - bss_start) * sizeof(uint32_t));
    main();
}

__attribute__((used, section(".vectors"))) static const struct vectors {
    uint32_t *stack;
    void (*handlers[15])(void);
} vectors = {stack_top, {[0] = reset, [14] = tick}};
