// React Native's Android library is not a dependency of these tests. These files declare the little of it that the
// package names.
package com.facebook.react.bridge

interface NativeModule

abstract class ReactApplicationContext
