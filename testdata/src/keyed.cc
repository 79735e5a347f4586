#include "keyed.h"

void Keyed::key() {}
