// Added to the example: paints the free RAM, and at the end prints how much is still painted.
#include <avr/sleep.h>

#define PAINT 0xC5
extern unsigned char __heap_start;

__attribute__((constructor)) static void paint() {
  for (volatile unsigned char *at = &__heap_start; at < (unsigned char *)SP - 8; at++) {
    *at = PAINT;
  }
}

void loop() {
  for (int i = 0; i < LOOPS; i++) {
    example_loop();
  }
  unsigned spare = 0;
  for (volatile unsigned char *at = &__heap_start; *at == PAINT; at++) {
    spare++;
  }
  Serial.println(spare);
  Serial.flush();
  cli();
  sleep_mode(); // which ends simavr
}
