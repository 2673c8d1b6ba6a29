// As in a real core, main is in an archive, so any other main would take its place.
#include "Arduino.h"

extern "C" {
#include "rig.h"
}

SerialPort Serial;

void SerialPort::print(const char* text) { rig_write(text, strlen(text)); }

void SerialPort::print(long number) {
  if (number < 0) print("-");
  if (abs(number) >= 10) print(abs(number) / 10);
  const char digit[] = {static_cast<char>('0' + abs(number) % 10), 0};
  print(digit);
}

void SerialPort::print(double number, int places) {
  print(lround(number * pow(10, places)));
  print("e-");
  print(places);
}

int main() {
  setup();
  loop();
  return 0;
}
