package com.facebook.react.module.model

class ReactModuleInfo

fun interface ReactModuleInfoProvider {
    fun getReactModuleInfos(): Map<String, ReactModuleInfo>
}
