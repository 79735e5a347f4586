#include "../drivers/board.h"
#include "app.h"
#include "wire.h"

static struct log_rec history[128];
static uint8_t written;

void log_write(enum level level, uint16_t code, const char *text)
{
    history[written++ % 128] = (struct log_rec){.level = level, .text = text, .code = code, .tick = ticks};
}

static void enable(int channel) { board.ch[channel & 3].enabled = true; }
static void disable(int channel) { board.ch[channel & 3].enabled = false; }
static void dump(int count) { link_send(history, (size_t)count * sizeof history[0]); }

const struct command commands[] = {
    {.key = 'e', .run = enable, .help = "enable a channel"},
    {.key = 'd', .run = disable, .help = "disable a channel"},
    {.key = 'l', .run = dump, .privileged = 1, .help = "dump the log"},
};

void shell_feed(char key)
{
    const struct command *volatile table = commands;

    for (size_t index = 0; index < sizeof commands / sizeof commands[0]; index++)
        if (table[index].key == key)
            table[index].run((int)UART->data);
}
