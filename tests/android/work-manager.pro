# WorkManager is here without the libraries that it needs.
-dontwarn androidx.**, kotlinx.coroutines.**, com.google.common.**
