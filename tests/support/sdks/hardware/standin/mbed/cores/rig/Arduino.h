/* This stands in for an Arduino core: the macros that could clash, and what the sketch calls. */
#ifndef STAND_IN_ARDUINO_H
#define STAND_IN_ARDUINO_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define abs(x) ((x) < 0 ? -(x) : (x))
#define round(x) ((long)((x) + 0.5))
#define sq(x) ((x) * (x))
#define bit(n) (1UL << (n))
#define word(...) make_word(__VA_ARGS__)
#define constrain(x, low, high) min(max(x, low), high)
#define F(text) (text)
#define INPUT 0
#define OUTPUT 1
#define LOW 0
#define HIGH 1
#define DEFAULT 1
#define PI 3.14159
#define B0 0
#define B1 1
#define B10 2
#define A0 14

#ifdef __cplusplus
struct SerialPort {
  void begin(unsigned long) {}
  explicit operator bool() const { return true; }
  void print(const char* text);
  void print(long number);
  void print(int number) { print(static_cast<long>(number)); }
  void print(unsigned long number) { print(static_cast<long>(number)); }
  void print(double number, int places);
  void println() { print("\n"); }
  template <class Value>
  void println(Value value) {
    print(value);
    println();
  }
};
extern SerialPort Serial;

inline unsigned long millis() { return 0; }
inline unsigned long micros() { return 0; }
inline void delay(unsigned long) {}
void setup();
void loop();
#endif

#endif
