package com.facebook.react.modules.network

import okhttp3.OkHttpClient

object OkHttpClientProvider {
    @Volatile var factory: (() -> OkHttpClient)? = null

    fun createClient(): OkHttpClient = factory?.invoke() ?: OkHttpClient()
}
