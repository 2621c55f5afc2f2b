// Added to the example: a driver for a sensor with 16-bit registers, as a user would write it.
// Nothing answers on simavr's bus, so the readings are then the example's.
#include <Wire.h>

const uint8_t ADDRESS = 0x48, FIRST_REGISTER = 0x10, BYTES = 2 * SLAYER_CHANNELS;

void read_sensor(float *sample) {
  Wire.beginTransmission(ADDRESS);
  Wire.write(FIRST_REGISTER);
  bool is_there = Wire.endTransmission() == 0;
  if (!is_there || Wire.requestFrom(ADDRESS, BYTES) != BYTES) {
    made_up_sensor(sample);
    return;
  }
  for (int j = 0; j < SLAYER_CHANNELS; j++) {
    int high = Wire.read();
    sample[j] = (int16_t)(high << 8 | Wire.read()) * 0.01f;
  }
}

