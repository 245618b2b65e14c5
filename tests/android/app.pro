# What an app brings to R8. It has none of the wider rules of Android and React Native: ours must be enough alone.

# Autolinking's PackageList makes one.
-keep class dev.outbox.OutboxPackage { <init>(); }
